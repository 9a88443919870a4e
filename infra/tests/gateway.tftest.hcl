mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456789012" }
  }
}

variables {
  project         = "acme-push"
  region          = "asia-northeast1"
  bundle          = "main.tf" # Any file will do.
  secret_versions = { api-keys = 3 }
}

run "there_is_no_gateway_by_default" {
  assert {
    condition = alltrue([
      keys(google_cloudfunctions2_function.function) == ["api", "send", "sweep"],
      !contains(keys(google_service_account.account), "gateway"),
      !contains(keys(google_monitoring_alert_policy.alert), "Apps turned away"),
      !contains(keys(google_logging_metric.metric), "failed_hooks"),
      length(google_logging_metric.gateway_refusals) == 0,
      output.app_gateway_url == null,
      !contains(keys(google_cloudfunctions2_function.function["api"].service_config[0].environment_variables), "PUSHAHEAD_APP_GATEWAY_URL"),
    ])
    error_message = "Nothing of the gateway may exist until it is asked for."
  }
}

run "the_gateway_is_public_limited_and_watched" {
  variables {
    app_gateway     = true
    secret_versions = { api-keys = 3, slack-url = 1 }
  }

  assert {
    condition = alltrue([
      google_cloudfunctions2_function.function["gateway"].build_config[0].entry_point == "app_gateway",
      google_cloudfunctions2_function.function["gateway"].service_config[0].ingress_settings == "ALLOW_ALL",
      google_cloud_run_v2_service_iam_binding.invokers["gateway"].members == toset(["allUsers"]),
      length(google_cloud_run_v2_service_iam_binding.invokers["api"].members) == 0,
    ])
    error_message = "Apps must reach the gateway, and the API must stay closed."
  }

  assert {
    condition = alltrue([
      google_cloudfunctions2_function.function["gateway"].service_config[0].service_account_email == "pushahead-gateway@acme-push.iam.gserviceaccount.com",
      length(google_cloudfunctions2_function.function["gateway"].service_config[0].secret_environment_variables) == 0,
      [
        for grant in concat(
          [for it in google_project_iam_member.firestore : [it.member, it.role]],
          [for it in google_project_iam_member.fcm_sender : [it.member, it.role]],
          [for it in google_project_iam_member.fcm_topics : [it.member, it.role]],
          [for it in google_cloud_tasks_queue_iam_member.enqueuer : [it.member, "${it.role} ${it.name}"]],
          [for it in google_service_account_iam_member.acts_as_invoker : [it.member, it.role]],
          [for it in google_secret_manager_secret_iam_member.reader : [it.member, it.role]],
        ) : grant[1] if strcontains(grant[0], "pushahead-gateway@")
        ] == concat(
        ["roles/datastore.user"],
        [for queue in ["bulk", "chores", "express"] : "roles/cloudtasks.enqueuer pushahead-${queue}"],
        ["roles/iam.serviceAccountUser"],
      ),
    ])
    error_message = "The gateway's own account may use the database and add tasks, and nothing else."
  }

  assert {
    condition = alltrue([
      sum([for it in google_cloudfunctions2_function.function : it.service_config[0].max_instance_count]) <= 20,
      sum([
        for it in google_cloudfunctions2_function.function :
        it.service_config[0].max_instance_count * tonumber(trimsuffix(it.service_config[0].available_memory, "Gi"))
      ]) <= 40,
    ])
    error_message = "With the gateway, the defaults must still fit 20 vCPU and 40 GiB."
  }

  assert {
    condition = alltrue([
      output.app_gateway_url == "https://pushahead-gateway-123456789012.asia-northeast1.run.app",
      google_cloudfunctions2_function.function["api"].service_config[0].environment_variables.PUSHAHEAD_APP_GATEWAY_URL == output.app_gateway_url,
    ])
    error_message = "The doctor must check the URL that apps are given."
  }

  assert {
    condition = alltrue([
      strcontains(google_logging_metric.gateway_refusals[0].filter, google_cloudfunctions2_function.function["gateway"].name),
      strcontains(google_logging_metric.metric["crashes"].filter, "gateway"),
      strcontains(google_logging_metric.metric["failed_hooks"].filter, "\"hook.failed\""),
      startswith(google_monitoring_alert_policy.alert["Hook failed"].documentation[0].content, "## Hook failed"),
      startswith(google_monitoring_alert_policy.alert["Apps turned away"].documentation[0].content, "## Apps turned away"),
      [
        for it in google_monitoring_alert_policy.alert["Apps turned away"].conditions[0].condition_threshold :
        [strcontains(it.filter, "/user/pushahead_gateway_refusals\""), it.threshold_value, it.aggregations[0].alignment_period]
      ] == [[true, 19, "600s"]],
    ])
    error_message = "The gateway's refusals and crashes must be watched."
  }
}

run "its_instance_limit_can_be_raised" {
  variables {
    app_gateway   = true
    max_instances = { gateway = 10 }
  }

  assert {
    condition     = google_cloudfunctions2_function.function["gateway"].service_config[0].max_instance_count == 10
    error_message = "max_instances.gateway must be the gateway's limit."
  }
}
