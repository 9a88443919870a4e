output "api_url" {
  description = "Where the API and the console are. It is also the audience for identity tokens."
  value       = google_cloudfunctions2_function.function["api"].service_config[0].uri
}

output "console_url" {
  description = "Where people open the console."
  value       = local.console_url
}

output "oidc_redirect_uri" {
  description = "The redirect URI to give the sign-in provider."
  value       = "${local.console_url}/sign-in/callback"
}

output "app_gateway_url" {
  description = "Where apps register themselves and a CMS calls its hook, if app_gateway is true."
  value       = local.gateway_url
}

output "public_api" {
  description = "Whether the API can be reached without Cloud Run IAM."
  value       = var.public_api
}

output "secrets" {
  description = "Each secret's id in Secret Manager."
  value       = { for name, secret in google_secret_manager_secret.secret : name => secret.secret_id }
}

output "jobs" {
  description = "The names of the sweep and repair jobs in Cloud Scheduler."
  value       = { for name, job in google_cloud_scheduler_job.job : name => job.name }
}

output "fcm_senders" {
  description = "The accounts that need cloudmessaging.messages.create in the FCM project."
  value       = [for function in local.fcm_senders : local.members[function]]
}

output "fcm_subscriber" {
  description = "The account that needs cloudmessaging.topicSubscriptions.create and .delete in the FCM project."
  value       = local.members.send
}

output "alert_channels" {
  description = "Where alerts go."
  value       = local.alert_channels
}

output "dashboard_url" {
  description = "The Cloud Monitoring dashboard."
  value       = "https://console.cloud.google.com/monitoring/dashboards/builder/${basename(google_monitoring_dashboard.this.id)}?project=${var.project}"
}
