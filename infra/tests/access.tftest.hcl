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

run "nothing_is_public_by_default" {
  assert {
    condition = { for key, binding in google_cloud_run_v2_service_iam_binding.invokers : binding.name => join(",", binding.members) } == {
      pushahead-api   = ""
      pushahead-send  = "serviceAccount:pushahead-invoker@acme-push.iam.gserviceaccount.com"
      pushahead-sweep = "serviceAccount:pushahead-invoker@acme-push.iam.gserviceaccount.com"
    }
    error_message = "Only the invoker may call send and sweep, and nobody the API."
  }

  assert {
    condition     = alltrue([for key in ["send", "sweep"] : google_cloudfunctions2_function.function[key].service_config[0].ingress_settings == "ALLOW_INTERNAL_ONLY"])
    error_message = "send and sweep must take no traffic from the internet."
  }

  assert {
    condition     = google_storage_bucket.source.public_access_prevention == "enforced"
    error_message = "The source bucket must stay private."
  }
}

run "each_account_has_only_what_it_needs" {
  assert {
    condition = toset([
      for grant in concat(
        [for it in google_project_iam_member.firestore : [it.member, it.role, it.condition[0].expression]],
        [for it in google_project_iam_member.fcm_sender : [it.member, it.role, it.project]],
        [for it in google_project_iam_member.fcm_topics : [it.member, it.role, it.project]],
        [for it in google_cloud_tasks_queue_iam_member.enqueuer : [it.member, it.role, it.name]],
        [for it in google_service_account_iam_member.acts_as_invoker : [it.member, it.role, basename(it.service_account_id)]],
        [for it in google_secret_manager_secret_iam_member.reader : [it.member, it.role, it.secret_id]],
        [for it in [google_artifact_registry_repository_iam_member.build] : [it.member, it.role, it.repository]],
        [for it in [google_project_iam_member.build_logs] : [it.member, it.role, it.project]],
        [for it in [google_project_iam_member.build_source] : [it.member, it.role, it.condition[0].title]],
      ) : replace(join(" ", grant), "/serviceAccount:pushahead-|@acme-push.iam.gserviceaccount.com/", "")
      ]) == toset(flatten([
        [for function in ["api", "send", "sweep"] : [
          "${function} roles/datastore.user resource.name == \"projects/acme-push/databases/(default)\"",
          "${function} roles/iam.serviceAccountUser pushahead-invoker",
          [for queue in ["bulk", "express", "chores"] : "${function} roles/cloudtasks.enqueuer pushahead-${queue}"],
        ]],
        [for function in ["api", "send"] : "${function} projects/acme-push/roles/pushahead_sender_123456789012 acme-push"],
        "send projects/acme-push/roles/pushahead_topics_123456789012 acme-push",
        "api roles/secretmanager.secretAccessor pushahead-api-keys",
        "api roles/secretmanager.secretAccessor pushahead-oidc-client-secret",
        [for secret in ["slack-url", "webhook-url", "webhook-secret", "apns-key", "apns-certificate"] : "send roles/secretmanager.secretAccessor pushahead-${secret}"],
        "build roles/artifactregistry.writer pushahead",
        "build roles/logging.logWriter acme-push",
        "build roles/storage.objectViewer pushahead-function-sources",
    ]))
    error_message = "The grants have changed."
  }

  assert {
    condition     = join(",", google_project_iam_custom_role.fcm_sender[0].permissions) == "cloudmessaging.messages.create"
    error_message = "The FCM role must only send."
  }

  assert {
    condition     = google_project_iam_custom_role.fcm_topics[0].permissions == toset([for verb in ["create", "delete"] : "cloudmessaging.topicSubscriptions.${verb}"])
    error_message = "The role for topics must only subscribe and unsubscribe."
  }

  assert {
    condition = alltrue([
      for key, function in google_cloudfunctions2_function.function :
      function.service_config[0].service_account_email == "pushahead-${key}@acme-push.iam.gserviceaccount.com" &&
      basename(function.build_config[0].service_account) == "pushahead-build@acme-push.iam.gserviceaccount.com"
    ])
    error_message = "Each function runs as its own account, and is built by the build account."
  }
}

run "opening_the_api_opens_nothing_else" {
  variables {
    public_api   = true
    api_invokers = ["serviceAccount:cms@acme.iam.gserviceaccount.com"]
  }

  assert {
    condition     = google_cloud_run_v2_service_iam_binding.invokers["api"].members == toset(["allUsers", "serviceAccount:cms@acme.iam.gserviceaccount.com"])
    error_message = "public_api and api_invokers must reach the API."
  }

  assert {
    condition     = alltrue([for key in ["send", "sweep"] : google_cloud_run_v2_service_iam_binding.invokers[key].members == toset(["serviceAccount:pushahead-invoker@acme-push.iam.gserviceaccount.com"])])
    error_message = "send and sweep are never public."
  }
}

run "fcm_can_be_in_another_project" {
  variables {
    fcm_project = "acme-app"
  }

  assert {
    condition = alltrue(concat(
      [google_project_service.other_fcm[0].project == "acme-app", google_project_iam_custom_role.fcm_sender[0].project == "acme-app"],
      [for grant in google_project_iam_member.fcm_sender : grant.project == "acme-app" && startswith(grant.role, "projects/acme-app/")],
      [google_project_iam_custom_role.fcm_topics[0].project == "acme-app"],
      [for grant in google_project_iam_member.fcm_topics : grant.project == "acme-app" && startswith(grant.role, "projects/acme-app/")],
      [for function in google_cloudfunctions2_function.function : function.service_config[0].environment_variables.PUSHAHEAD_FCM_PROJECT == "acme-app"],
    ))
    error_message = "The API, the roles, their grants and the functions must all name the FCM project."
  }
}

run "another_teams_fcm_project_is_left_alone" {
  variables {
    fcm_project = "acme-app"
    grant_fcm   = false
  }

  assert {
    condition     = length(google_project_service.other_fcm) + length(google_project_iam_custom_role.fcm_sender) + length(google_project_iam_member.fcm_sender) + length(google_project_iam_custom_role.fcm_topics) + length(google_project_iam_member.fcm_topics) == 0
    error_message = "Nothing may be changed in the FCM project."
  }

  assert {
    condition     = length(output.fcm_senders) == 2 && output.fcm_subscriber == "serviceAccount:pushahead-send@acme-push.iam.gserviceaccount.com"
    error_message = "Its owner needs to know whom to let in."
  }
}

run "the_api_is_not_opened_by_way_of_its_invokers" {
  command = plan

  variables {
    api_invokers = ["allAuthenticatedUsers"]
  }

  expect_failures = [var.api_invokers]
}
