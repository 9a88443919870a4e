variable "project" {
  description = "The id of the Google Cloud project to run in."
  type        = string
}

variable "region" {
  description = "A region that has Cloud Run, Cloud Tasks and Cloud Scheduler."
  type        = string
}

variable "name" {
  description = "What every resource's name starts with."
  type        = string
  default     = "pushahead"

  validation {
    # A service account's id has 30 characters at most, and a bucket's name 63.
    condition     = can(regex("^[a-z][a-z0-9-]{0,20}[a-z0-9]$", var.name))
    error_message = "name must be 2 to 22 lower-case letters, digits or hyphens, starting with a letter."
  }
}

variable "bundle" {
  description = "The path of the zip that scripts/bundle built. By default, where it puts it."
  type        = string
  default     = null
}

variable "secret_versions" {
  description = "The version to use of each secret that has a value, such as { api-keys = 1 }. scripts/deploy sets it."
  type        = map(number)
  default     = {}
}

variable "public_api" {
  description = "Whether the API can be reached without Cloud Run IAM. It still wants an API key."
  type        = bool
  default     = false
}

variable "app_gateway" {
  description = "Whether to deploy the public function through which apps register themselves and a CMS calls its hook. See docs/guides/apps.md and cms.md."
  type        = bool
  default     = false
}

variable "api_invokers" {
  description = "IAM members who may reach the API, such as serviceAccount:cms@PROJECT.iam.gserviceaccount.com."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for member in var.api_invokers : can(regex("^[A-Za-z]+:.", member))])
    error_message = "Each of api_invokers must be like user:EMAIL or serviceAccount:EMAIL. To open the API, set public_api."
  }
}

variable "console_url" {
  description = "Where people open the console, if that is a custom domain or a proxy. Sign-in and notices lead there."
  type        = string
  default     = null

  validation {
    condition     = var.console_url == null || can(regex("^(https://[^/?#\\s]+|http://(localhost|127\\.0\\.0\\.1)(:\\d+)?)(/[^?#\\s]+)?/console$", var.console_url))
    error_message = "console_url must be like https://push.example.com/console. Only localhost may use http."
  }
}

variable "oidc_client_id" {
  description = "Turns on personal sign-in, together with the oidc-client-secret secret. See docs/guides/team.md."
  type        = string
  default     = null

  validation {
    condition     = var.oidc_client_id == null || can(regex("^\\S+$", var.oidc_client_id))
    error_message = "oidc_client_id must not be empty or have spaces."
  }
}

variable "oidc_issuer" {
  description = "The OpenID Connect provider that people sign in through, if it is not Google."
  type        = string
  default     = null

  validation {
    condition     = var.oidc_issuer == null || can(regex("^https://\\S+$", var.oidc_issuer))
    error_message = "oidc_issuer must be an https:// URL."
  }
}

variable "admins" {
  description = "The email addresses of the first admins. They stay admins for as long as they are listed here."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for email in var.admins : can(regex("^[\\w.!#$%&'*+=?^`{|}~-]+@[A-Za-z0-9-]+(\\.[A-Za-z0-9-]+)+$", trimspace(email)))])
    error_message = "Each of admins must be one email address, with no user: in front."
  }
}

variable "database" {
  description = "The id of the Firestore database."
  type        = string
  default     = "(default)"
}

variable "create_database" {
  description = "False to use a Native-mode database that already exists."
  type        = bool
  default     = true
}

variable "database_location" {
  description = "Where a new database goes. By default, the region. It can't be changed later."
  type        = string
  default     = null
}

variable "backup_days" {
  description = "How many days each daily backup is kept, and so how long erased people stay in backups. 0 makes none."
  type        = number
  default     = 7

  validation {
    condition     = contains(range(0, 99), var.backup_days)
    error_message = "backup_days must be a whole number from 0 to 98, which is Firestore's limit."
  }
}

variable "other_backup_schedule" {
  description = "True if someone else has made the database's one daily backup schedule. scripts/deploy sets it."
  type        = bool
  default     = false
}

variable "previous_database" {
  description = "During a restore, the database that was in use before. scripts/restore sets it."
  type        = string
  default     = null
}

variable "previous_name" {
  description = "The name of a deployment that has been removed, and whose database this one takes over."
  type        = string
  default     = null
}

variable "fcm_project" {
  description = "The Firebase project that the apps belong to, if it is another."
  type        = string
  default     = null
}

variable "grant_fcm" {
  description = "False if you can't change IAM in fcm_project. Its owner then grants what the fcm_senders and fcm_subscriber outputs describe."
  type        = bool
  default     = true
}

variable "apns" {
  description = "For sending straight to APNs. key_id and team_id go with the apns-key secret; a certificate needs neither."
  type = object({
    topic   = string
    sandbox = optional(bool, false)
    key_id  = optional(string)
    team_id = optional(string)
  })
  default = null
}

variable "slack_scope" {
  description = "What Slack hears of: bulk (bulk sends and trouble), trouble or all."
  type        = string
  default     = "bulk"

  validation {
    condition     = contains(["bulk", "all", "trouble"], var.slack_scope)
    error_message = "slack_scope must be bulk, trouble or all."
  }
}

variable "gaurun_journal" {
  description = "Whether to log Gaurun's journal lines."
  type        = bool
  default     = false
}

variable "gaurun_notification_max" {
  description = "The most entries that one POST /push may have."
  type        = number
  default     = 100

  validation {
    condition     = contains(range(1, 101), var.gaurun_notification_max)
    error_message = "gaurun_notification_max must be a whole number from 1 to 100."
  }
}

variable "express_per_second" {
  description = "How many tasks a second the express queue starts, if send has the places for them."
  type        = number
  default     = 100

  validation {
    condition     = contains(range(1, 501), var.express_per_second)
    error_message = "express_per_second must be a whole number from 1 to 500, which is Cloud Tasks' limit."
  }
}

variable "express_concurrency" {
  description = "How many express tasks may run at once. By default, the places on send that the other queues leave."
  type        = number
  default     = null

  validation {
    condition     = var.express_concurrency == null ? true : var.express_concurrency >= 1 && var.express_concurrency <= 5000 && var.express_concurrency % 1 == 0
    error_message = "express_concurrency must be a whole number from 1 to 5000, which is Cloud Tasks' limit."
  }
}

variable "queue_suffix" {
  description = "For deploying again after a destroy. It gives the queues and the FCM role new names, since deleted ones stay blocked."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^[A-Za-z0-9-]{0,40}$", var.queue_suffix))
    error_message = "queue_suffix may have up to 40 letters, digits and hyphens."
  }
}

variable "min_instances" {
  description = "Instances kept warm, and paid for while idle."
  type        = object({ api = optional(number), send = optional(number), sweep = optional(number), gateway = optional(number) })
  default     = {}
}

variable "max_instances" {
  description = "Replaces the instance limits in limits.tf, which fit 20 vCPU and 40 GiB. The queues follow send's limit."
  type        = object({ api = optional(number), send = optional(number), sweep = optional(number), gateway = optional(number) })
  default     = {}
}

variable "alert_emails" {
  description = "Addresses that alerts go to."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "Cloud Monitoring channels that alerts also go to, as projects/PROJECT/notificationChannels/ID."
  type        = list(string)
  default     = []
}

variable "runbook_url" {
  description = "Where your team reads docs/runbook.md. By default, alerts link a copy in the source bucket."
  type        = string
  default     = null
}
