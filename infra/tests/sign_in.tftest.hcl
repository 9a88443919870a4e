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
  app_gateway     = true
}

run "every_function_knows_where_the_console_is_and_sign_in_is_off" {
  assert {
    condition = length(google_cloudfunctions2_function.function) == 4 && alltrue([
      for it in google_cloudfunctions2_function.function : alltrue([
        it.service_config[0].environment_variables.PUSHAHEAD_CONSOLE_URL == "https://pushahead-api-123456789012.asia-northeast1.run.app/console",
        !contains(keys(it.service_config[0].environment_variables), "PUSHAHEAD_OIDC_CLIENT_ID"),
      ])
    ])
    error_message = "Notices link to the console from every function."
  }
}

run "only_the_api_gets_the_client_secret" {
  variables {
    oidc_client_id  = "123.apps.googleusercontent.com"
    admins          = ["lead@example.com", "admin@example.com"]
    console_url     = "https://tools.example.com/push/console"
    secret_versions = { api-keys = 3, oidc-client-secret = 2 }
  }

  assert {
    condition = alltrue([
      output.oidc_redirect_uri == "https://tools.example.com/push/console/sign-in/callback",
      google_cloudfunctions2_function.function["api"].service_config[0].environment_variables.PUSHAHEAD_ADMINS == "admin@example.com,lead@example.com",
      [
        for name, it in google_cloudfunctions2_function.function : name
        if contains(it.service_config[0].secret_environment_variables[*].key, "PUSHAHEAD_OIDC_CLIENT_SECRET")
      ] == ["api"],
    ])
    error_message = "Sign-in is wired wrongly."
  }
}

run "an_id_needs_its_secret" {
  command = plan

  variables {
    oidc_client_id = "123.apps.googleusercontent.com"
  }

  expect_failures = [google_cloudfunctions2_function.function]
}

run "mistyped_values_are_refused" {
  command = plan

  variables {
    admins      = ["user:admin@example.com"]
    console_url = "https://push.example.com"
    oidc_issuer = "accounts.example.com"
  }

  expect_failures = [var.admins, var.console_url, var.oidc_issuer]
}
