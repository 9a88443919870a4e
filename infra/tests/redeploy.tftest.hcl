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

run "a_deploy_after_a_destroy_takes_new_names" {
  variables {
    queue_suffix = "-a-suffix-as-long-as-the-variable-allows"
    name         = "a-name-of-22-letters-x"
  }

  assert {
    condition     = can(regex("^a_name_of_22_letters_x_sender_123456789012_[0-9a-f]{8}$", google_project_iam_custom_role.fcm_sender[0].role_id))
    error_message = "The role needs a new id, of at most 64 letters, digits and underscores."
  }

  assert {
    condition     = can(regex("^a_name_of_22_letters_x_topics_123456789012_[0-9a-f]{8}$", google_project_iam_custom_role.fcm_topics[0].role_id))
    error_message = "The role for topics needs a new id too."
  }
}

run "a_role_that_exists_keeps_its_id" {
  variables {
    name = "a-name-of-22-letters-x"
  }

  assert {
    condition     = alltrue([for grant in google_project_iam_member.fcm_sender : can(regex("_123456789012_[0-9a-f]{8}$", grant.role))])
    error_message = "Replacing the role would leave send without its permission for a while."
  }

  assert {
    condition     = can(regex("_123456789012_[0-9a-f]{8}$", google_project_iam_member.fcm_topics[0].role))
    error_message = "The role for topics must keep its id too."
  }
}
