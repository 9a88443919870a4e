mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456789012" }
  }
}

variables {
  project = "acme-push"
  region  = "asia-northeast1"
  bundle  = "main.tf" # Any file will do.
}

run "the_defaults_fit_a_small_quota_with_room_to_spare" {
  assert {
    condition = sum([
      for function in google_cloudfunctions2_function.function :
      function.service_config[0].max_instance_count * tonumber(function.service_config[0].available_cpu)
    ]) <= 20 - 2
    error_message = "The defaults must leave 2 of 20 vCPU."
  }

  assert {
    condition = sum([
      for function in google_cloudfunctions2_function.function :
      function.service_config[0].max_instance_count * tonumber(trimsuffix(function.service_config[0].available_memory, "Gi"))
    ]) <= 40 - 2
    error_message = "The defaults must leave 2 of 40 GiB."
  }

  assert {
    condition = {
      for key, queue in google_cloud_tasks_queue.queue :
      key => "${queue.rate_limits[0].max_concurrent_dispatches} at once, ${queue.rate_limits[0].max_dispatches_per_second} a second"
    } == { bulk = "16 at once, 64 a second", express = "28 at once, 100 a second", chores = "4 at once, 16 a second" }
    error_message = "The queues must share send's 48 places as docs/reference/configuration.md says."
  }

  assert {
    condition     = google_cloudfunctions2_function.function["api"].service_config[0].environment_variables.PUSHAHEAD_BULK_WORKERS == "12"
    error_message = "The API must know how many workers the bulk queue can run."
  }
}

run "one_instance_still_serves_every_queue" {
  variables {
    max_instances = { send = 1 }
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [1, 1, 4]
    error_message = "Expected send's limit to be 1, bulk workers 1 and the express rate 4."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 2, express = 1, chores = 1 }
    error_message = "The queues must share send's 4 places."
  }
}

run "five_instances_still_run_the_default_workers" {
  variables {
    max_instances = { send = 5 }
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [5, 8, 36]
    error_message = "Expected send's limit to be 5, bulk workers 8 and the express rate 36."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 10, express = 9, chores = 1 }
    error_message = "The queues must share send's 20 places."
  }
}

run "the_limit_on_send_outranks_the_express_variables" {
  variables {
    max_instances       = { send = 10 }
    express_concurrency = 300
    express_per_second  = 500
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [10, 10, 96]
    error_message = "Expected send's limit to be 10, bulk workers 10 and the express rate 96."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 13, express = 24, chores = 3 }
    error_message = "The queues must share send's 40 places."
  }
}

run "a_large_limit_widens_the_queues" {
  variables {
    max_instances = { send = 96 }
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [96, 64, 100]
    error_message = "Expected send's limit to be 96, bulk workers 64 and the express rate 100."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 80, express = 300, chores = 4 }
    error_message = "The queues must share send's 384 places."
  }
}

run "a_higher_express_rate_raises_the_limit" {
  variables {
    express_per_second = 500
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [49, 52, 500]
    error_message = "Expected send's limit to be 49, bulk workers 52 and the express rate 500."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 65, express = 127, chores = 4 }
    error_message = "The queues must share send's 196 places."
  }
}

run "a_higher_express_concurrency_raises_the_limit" {
  variables {
    express_concurrency = 300
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [96, 64, 100]
    error_message = "Expected send's limit to be 96, bulk workers 64 and the express rate 100."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 80, express = 300, chores = 4 }
    error_message = "The queues must share send's 384 places."
  }
}

run "bulk_takes_the_places_that_express_does_not_want" {
  variables {
    express_concurrency = 4
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [12, 32, 16]
    error_message = "Expected send's limit to be 12, bulk workers 32 and the express rate 16."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 40, express = 4, chores = 4 }
    error_message = "The queues must share send's 48 places."
  }
}

run "the_limit_is_never_under_the_instances_kept_warm" {
  variables {
    min_instances = { send = 15 }
  }

  assert {
    condition     = [local.max_instances.send, local.bulk_workers, local.queues.express.per_second] == [15, 16, 100]
    error_message = "Expected send's limit to be 15, bulk workers 16 and the express rate 100."
  }

  assert {
    condition     = { for key, queue in local.queues : key => queue.concurrent } == { bulk = 20, express = 36, chores = 4 }
    error_message = "The queues must share send's 60 places."
  }
}
