locals {
  # A function can't be given its own URI, so this is Cloud Run's deterministic form of it.
  send_url = "https://${var.name}-send-${data.google_project.this.number}.${var.region}.run.app"

  console_url = coalesce(var.console_url, "https://${var.name}-api-${data.google_project.this.number}.${var.region}.run.app/console")

  environment = {
    PUSHAHEAD_PROJECT                 = var.project
    PUSHAHEAD_REGION                  = var.region
    PUSHAHEAD_NAME                    = var.name
    PUSHAHEAD_PREVIOUS_NAME           = var.previous_name
    PUSHAHEAD_DATABASE                = local.database
    PUSHAHEAD_PREVIOUS_DATABASE       = var.previous_database
    PUSHAHEAD_BULK_QUEUE              = google_cloud_tasks_queue.queue["bulk"].name
    PUSHAHEAD_EXPRESS_QUEUE           = google_cloud_tasks_queue.queue["express"].name
    PUSHAHEAD_CHORES_QUEUE            = google_cloud_tasks_queue.queue["chores"].name
    PUSHAHEAD_BULK_WORKERS            = local.bulk_workers
    PUSHAHEAD_SEND_URL                = local.send_url
    PUSHAHEAD_INVOKER                 = local.emails.invoker
    PUSHAHEAD_APP_GATEWAY_URL         = local.gateway_url
    PUSHAHEAD_CONSOLE_URL             = local.console_url
    PUSHAHEAD_OIDC_CLIENT_ID          = var.oidc_client_id
    PUSHAHEAD_OIDC_ISSUER             = var.oidc_issuer
    PUSHAHEAD_ADMINS                  = join(",", var.admins)
    PUSHAHEAD_FCM_PROJECT             = local.fcm_project
    PUSHAHEAD_NOTICES                 = join(",", [for channel in ["slack", "webhook"] : channel if local.filled["${channel}-url"]])
    PUSHAHEAD_SLACK_SCOPE             = var.slack_scope
    PUSHAHEAD_APNS_TOPIC              = try(var.apns.topic, null)
    PUSHAHEAD_APNS_SANDBOX            = try(var.apns.sandbox, null)
    PUSHAHEAD_APNS_KEY_ID             = try(var.apns.key_id, null)
    PUSHAHEAD_APNS_TEAM_ID            = try(var.apns.team_id, null)
    PUSHAHEAD_GAURUN_JOURNAL          = var.gaurun_journal
    PUSHAHEAD_GAURUN_NOTIFICATION_MAX = var.gaurun_notification_max

    WORKERS          = 1
    LOG_EXECUTION_ID = false # The framework would rewrite our log lines, which already carry their trace.
  }
}

resource "google_cloudfunctions2_function" "function" {
  for_each = local.deployed

  project  = var.project
  location = var.region
  name     = "${var.name}-${each.key}"
  labels   = local.labels

  build_config {
    runtime           = "python313"
    entry_point       = each.value.entry_point
    service_account   = "projects/${var.project}/serviceAccounts/${local.emails.build}"
    docker_repository = "projects/${var.project}/locations/${var.region}/repositories/${google_artifact_registry_repository.images.repository_id}"

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.bundle.name
      }
    }
  }

  service_config {
    service_account_email            = local.emails[each.key]
    available_cpu                    = "1"
    available_memory                 = "${each.value.memory_mib / 1024}Gi"
    timeout_seconds                  = each.value.timeout_seconds
    max_instance_request_concurrency = each.value.concurrency
    min_instance_count               = coalesce(var.min_instances[each.key], 0)
    max_instance_count               = local.max_instances[each.key]
    all_traffic_on_latest_revision   = true

    # Cloud Tasks and Cloud Scheduler in the same project count as internal.
    ingress_settings = contains(["api", "gateway"], each.key) ? "ALLOW_ALL" : "ALLOW_INTERNAL_ONLY"

    environment_variables = merge(
      { for name, value in local.environment : name => tostring(value) if value != null && value != "" },
      # Twice the concurrency, since a handler that has timed out keeps its thread.
      { THREADS = tostring(2 * each.value.concurrency) },
      # glibc's own first value. Unless it is set, glibc raises it, and then keeps the memory of chunks that have gone.
      each.key == "send" ? { MALLOC_MMAP_THRESHOLD_ = "131072" } : {},
    )

    # Versions are pinned, so that a new value is tried by a deploy and not by the next cold start.
    dynamic "secret_environment_variables" {
      for_each = { for name, secret in local.secrets : name => secret if secret.function == each.key && local.filled[name] }
      iterator = secret
      content {
        key        = secret.value.variable
        project_id = data.google_project.this.number
        secret     = google_secret_manager_secret.secret[secret.key].secret_id
        version    = tostring(var.secret_versions[secret.key])
      }
    }
  }

  lifecycle {
    precondition {
      condition     = length(setsubtract(keys(var.secret_versions), keys(local.secrets))) == 0
      error_message = "secret_versions may name only ${join(", ", keys(local.secrets))}."
    }

    precondition {
      condition     = (var.apns != null) == (local.filled.apns-key || local.filled.apns-certificate)
      error_message = "The apns variable and a value in the apns-key or apns-certificate secret go together."
    }

    precondition {
      condition     = !local.filled.apns-key || try(var.apns.key_id != null && var.apns.team_id != null, false)
      error_message = "The apns-key secret needs apns.key_id and apns.team_id."
    }

    precondition {
      condition     = (var.oidc_client_id != null) == local.filled.oidc-client-secret
      error_message = "The oidc_client_id variable and a value in the oidc-client-secret secret go together. See docs/guides/team.md."
    }

    precondition {
      condition     = !local.filled.webhook-url || local.filled.webhook-secret
      error_message = "The webhook-url secret needs a value in webhook-secret."
    }
  }

  # A release serves only once its indexes are built, which also gives new grants time to take effect.
  depends_on = [
    google_artifact_registry_repository_iam_member.build,
    google_cloud_tasks_queue_iam_member.enqueuer,
    google_firestore_field.override,
    google_firestore_index.composite,
    google_project_iam_member.build_logs,
    google_project_iam_member.build_source,
    google_project_iam_member.fcm_sender,
    google_project_iam_member.fcm_topics,
    google_project_iam_member.firestore,
    google_project_iam_member.previous_firestore,
    google_secret_manager_secret_iam_member.reader,
    google_service_account_iam_member.acts_as_invoker,
  ]
}
