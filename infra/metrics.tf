# Log-based metrics. Each counts the lines of an event that pass `where`, or adds up the field named in `sum`.
locals {
  metrics = {
    sweeps         = { event = "sweep.finished" }
    repairs        = { event = "repair.finished" }
    sweep_overdue  = { event = "repair.finished", where = "sweep_overdue=true" }
    overdue        = { event = "repair.overdue" }
    self_paused    = { event = "reservation.self_paused" }
    expired        = { event = "reservation.expired" }
    failing_turns  = { event = "send.high_failure_rate" }
    outages        = { event = "budget.outage" }
    quota_holds    = { event = "budget.quota_hold" }
    failed_chores  = { event = "chore.item_failed" }
    lost_notices   = { event = "notice.abandoned" }
    failed_topics  = { event = "topics.change_failed" }
    restored       = { event = "restore.unreviewed" }
    misconfigured  = { event = "function.misconfigured" }
    crashes        = { event = "request.crashed" }
    unavailable    = { event = "request.unavailable" }
    requests       = { event = "send.turn", sum = "requests" }
    accepted       = { event = "send.turn", sum = "accepted" }
    failed         = { event = "send.failed", sum = "others" }
    dead_addresses = { event = "send.failed", sum = "dead" }
  }

  # The `overdue` of a deployment named app-sweep would be the `sweep_overdue` of one named app.
  metric_names = {
    for key in keys(merge(local.metrics, local.gateway_metrics)) :
    key => "${replace(var.name, "-", "_")}_${key == "overdue" && endswith(var.name, "-sweep") ? "overdue_work" : key}"
  }

  services = "${var.name}-(${join("|", keys(local.deployed))})"

  # Each metric as PromQL names it.
  series = {
    for key, metric in google_logging_metric.metric :
    key => "logging_googleapis_com:user_${metric.name}${can(local.metrics[key].sum) ? "_sum" : ""}{monitored_resource=\"cloud_run_revision\"}"
  }
}

resource "google_logging_metric" "metric" {
  for_each = merge(local.metrics, local.gateway_metrics)

  project     = var.project
  name        = local.metric_names[each.key]
  description = "Pushahead: ${each.value.event}"
  filter = join(" AND ", compact([
    "resource.type=\"cloud_run_revision\"",
    "resource.labels.service_name=~\"^${local.services}$\"",
    "jsonPayload.event=\"${each.value.event}\"",
    try("jsonPayload.${each.value.where}", ""),
  ]))
  value_extractor = try("EXTRACT(jsonPayload.${each.value.sum})", null)

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = can(each.value.sum) ? "DISTRIBUTION" : "INT64"
    unit        = "1"
  }

  # Only a distribution can take a field's value, and only its sum is read.
  dynamic "bucket_options" {
    for_each = can(each.value.sum) ? [true] : []
    content {
      explicit_buckets {
        bounds = [1]
      }
    }
  }

  # A metric that exists keeps its name, and so its history.
  lifecycle {
    ignore_changes = [name]
  }

  depends_on = [google_project_service.api]
}
