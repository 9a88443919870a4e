# What only the optional app_gateway function has. The function and its account are declared with the others.
locals {
  gateway_url = var.app_gateway ? "https://${var.name}-gateway-${data.google_project.this.number}.${var.region}.run.app" : null

  # More rows for the tables in metrics.tf and alerts.tf.
  gateway_metrics = var.app_gateway ? { failed_hooks = { event = "hook.failed" } } : {}
  gateway_alerts = var.app_gateway ? {
    "Apps turned away" = { metric = "gateway_refusals", minutes = 10, above = 19, severity = "ERROR" }
    "Hook failed"      = { metric = "failed_hooks", minutes = 10, above = 0, severity = "ERROR" }
  } : {}
}

# From Cloud Run's request log, since a request that is refused at the instance limit never reaches our code.
resource "google_logging_metric" "gateway_refusals" {
  count = var.app_gateway ? 1 : 0

  project     = var.project
  name        = "${replace(var.name, "-", "_")}_gateway_refusals"
  description = "Pushahead: requests from apps that were answered 429 or 5xx"
  filter = join(" AND ", [
    "resource.type=\"cloud_run_revision\"",
    "resource.labels.service_name=\"${var.name}-gateway\"",
    "(httpRequest.status=429 OR httpRequest.status>=500)",
  ])

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
    unit        = "1"
  }

  depends_on = [google_project_service.api]
}
