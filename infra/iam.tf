locals {
  accounts = {
    api     = "Runs the API"
    send    = "Runs send"
    sweep   = "Runs the sweep and repair"
    gateway = "Runs the gateway for apps and hooks"
    build   = "Builds the functions"
    invoker = "What tasks and scheduled jobs call as"
  }

  emails  = { for key, account in google_service_account.account : key => "${account.account_id}@${var.project}.iam.gserviceaccount.com" }
  members = { for key, email in local.emails : key => "serviceAccount:${email}" }

  invokers = {
    api   = setunion(var.api_invokers, var.public_api ? ["allUsers"] : [])
    send  = toset([local.members.invoker])
    sweep = toset([local.members.invoker])

    gateway = toset(["allUsers"]) # Apps and CMSs have no Google identity. The function checks their tokens and signatures.
  }

  # The gateway faces the internet, so it can't reach FCM or read a secret. It adds tasks for hooks and for opt-outs.
  enqueuers = toset(concat(["api", "send", "sweep"], var.app_gateway ? ["gateway"] : []))

  fcm_senders = toset(["api", "send"]) # The API only to validate a preview.

  # An id has the project's number because deployments can share an FCM project. A deleted role's id stays blocked for
  # over a month, so it follows queue_suffix, which is hashed to fit an id's 64 characters.
  fcm_role_ids = {
    for role in ["sender", "topics"] : role => join("_", compact([
      replace(var.name, "-", "_"),
      role,
      data.google_project.this.number,
      var.queue_suffix == "" ? "" : substr(sha256(var.queue_suffix), 0, 8),
    ]))
  }
}

resource "google_service_account" "account" {
  for_each = { for key, description in local.accounts : key => description if key != "gateway" || var.app_gateway }

  project      = var.project
  account_id   = "${var.name}-${each.key}"
  display_name = "Pushahead ${each.key}"
  description  = each.value

  depends_on = [google_project_service.api]
}

# A binding is authoritative, so the next deploy removes anyone who was let in by hand.
resource "google_cloud_run_v2_service_iam_binding" "invokers" {
  for_each = local.deployed

  project  = var.project
  location = var.region
  name     = google_cloudfunctions2_function.function[each.key].name
  role     = "roles/run.invoker"
  members  = local.invokers[each.key]
}

# The role includes datastore.databases.getMetadata, with which a function learns that its database was restored.
resource "google_project_iam_member" "firestore" {
  for_each = local.deployed

  project = var.project
  role    = "roles/datastore.user"
  member  = local.members[each.key]

  condition {
    title      = "${var.name}-database"
    expression = "resource.name == \"projects/${var.project}/databases/${var.database}\""
  }

  # The grant on the database that a restore leaves goes only once the functions have switched.
  lifecycle {
    create_before_destroy = true
  }
}

# For the revisions that are still finishing their requests, and for send to learn who has said no since the backup.
resource "google_project_iam_member" "previous_firestore" {
  for_each = { for key, function in local.deployed : key => function if var.previous_database != null }

  project = var.project
  role    = "roles/datastore.user"
  member  = local.members[each.key]

  condition {
    title      = "${var.name}-previous-database"
    expression = "resource.name == \"projects/${var.project}/databases/${var.previous_database}\""
  }
}

resource "google_cloud_tasks_queue_iam_member" "enqueuer" {
  for_each = {
    for pair in setproduct(local.enqueuers, keys(local.queues)) :
    join(" ", pair) => { function = pair[0], queue = pair[1] }
  }

  project  = var.project
  location = var.region
  name     = google_cloud_tasks_queue.queue[each.value.queue].name
  role     = "roles/cloudtasks.enqueuer"
  member   = local.members[each.value.function]
}

# Whoever creates a task must be able to act as the account in its OIDC token.
resource "google_service_account_iam_member" "acts_as_invoker" {
  for_each = local.enqueuers

  service_account_id = "projects/${var.project}/serviceAccounts/${local.emails.invoker}"
  role               = "roles/iam.serviceAccountUser"
  member             = local.members[each.key]
}

resource "google_project_service" "other_fcm" {
  count = var.grant_fcm && local.fcm_project != var.project ? 1 : 0

  project            = local.fcm_project
  service            = "fcm.googleapis.com"
  disable_on_destroy = false
}

# Google's own role would also let the API change topic subscriptions.
resource "google_project_iam_custom_role" "fcm_sender" {
  count = var.grant_fcm ? 1 : 0

  project     = local.fcm_project
  role_id     = local.fcm_role_ids.sender
  title       = "Pushahead sender"
  permissions = ["cloudmessaging.messages.create"]

  # A role that exists keeps its id. Replacing it would leave send without its permission for a while.
  lifecycle {
    ignore_changes = [role_id]
  }

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "fcm_sender" {
  for_each = var.grant_fcm ? local.fcm_senders : []

  project = local.fcm_project
  role    = "projects/${local.fcm_project}/roles/${google_project_iam_custom_role.fcm_sender[0].role_id}"
  member  = local.members[each.key]
}

# For keeping devices that opted out in the topic that topic pushes leave out. It can't read anyone's subscriptions.
resource "google_project_iam_custom_role" "fcm_topics" {
  count = var.grant_fcm ? 1 : 0

  project     = local.fcm_project
  role_id     = local.fcm_role_ids.topics
  title       = "Pushahead topic subscriptions"
  permissions = ["cloudmessaging.topicSubscriptions.create", "cloudmessaging.topicSubscriptions.delete"]

  lifecycle {
    ignore_changes = [role_id]
  }

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "fcm_topics" {
  count = var.grant_fcm ? 1 : 0

  project = local.fcm_project
  role    = "projects/${local.fcm_project}/roles/${google_project_iam_custom_role.fcm_topics[0].role_id}"
  member  = local.members.send
}
