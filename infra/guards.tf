# Each remembers a value from the first deploy, and stops any plan that would change it.
resource "terraform_data" "name" {
  input = var.name

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == var.name
      error_message = "This state holds the deployment ${self.input}, and another name would destroy it. A second app needs a state of its own: see docs/guides/operating.md."
    }
  }
}

resource "terraform_data" "database" {
  input = var.database

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == var.database
      error_message = "This deployment's data is in ${self.input}, and changing database would leave it behind. To move to a copy, use scripts/restore."
    }
  }

  # Until then there is no data, so a first deploy that has failed can still choose another.
  depends_on = [google_cloudfunctions2_function.function]
}
