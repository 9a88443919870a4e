# Terraform makes the secrets empty and never reads them, so no value is in its state.
locals {
  secrets = {
    api-keys           = { function = "api", variable = "PUSHAHEAD_API_KEYS" }
    oidc-client-secret = { function = "api", variable = "PUSHAHEAD_OIDC_CLIENT_SECRET" }
    slack-url          = { function = "send", variable = "PUSHAHEAD_SLACK_URL" }
    webhook-url        = { function = "send", variable = "PUSHAHEAD_WEBHOOK_URL" }
    webhook-secret     = { function = "send", variable = "PUSHAHEAD_WEBHOOK_SECRET" }
    apns-key           = { function = "send", variable = "PUSHAHEAD_APNS_KEY" }
    apns-certificate   = { function = "send", variable = "PUSHAHEAD_APNS_CERTIFICATE" }
  }

  filled = { for name, secret in local.secrets : name => contains(keys(var.secret_versions), name) }
}

resource "google_secret_manager_secret" "secret" {
  for_each = local.secrets

  project   = var.project
  secret_id = "${var.name}-${each.key}"
  labels    = local.labels

  replication {
    auto {}
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_iam_member" "reader" {
  for_each = local.secrets

  project   = var.project
  secret_id = google_secret_manager_secret.secret[each.key].secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = local.members[each.value.function]
}
