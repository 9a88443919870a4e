"""What a deployment tells its functions, through environment variables."""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from pushahead.values.emails import tidy_emails

PREFIX = "PUSHAHEAD_"
GOOGLE = "https://accounts.google.com"
SIGN_IN_CALLBACK = "/sign-in/callback"  # After the console's address, it makes the redirect URI.


class Misconfigured(Exception):
    """A setting is missing or wrong. The text names it, and never holds its value."""


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _https(url: str) -> str:
    with suppress(ValueError):  # Its text can quote the URL, which may be a secret.
        parts = urlsplit(url)
        secure = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
        if secure and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
            return url
    raise ValueError("must be an https:// URL")


def _secret_https(url: SecretStr) -> SecretStr:
    return SecretStr(_https(url.get_secret_value().strip()))


def _signing_secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not re.fullmatch(r"(whsec_)?[A-Za-z0-9+/]{32,}={0,2}", text) or len(text.removeprefix("whsec_")) % 4:
        raise ValueError("must be whsec_ and at least 24 bytes in base64, as from `openssl rand -base64 32`")
    return SecretStr(text)


def _console(url: str) -> str:
    if not urlsplit(url).path.endswith("/console") or re.search("[?#]", url):
        raise ValueError("must end in /console")
    return url


def _trimmed(secret: SecretStr) -> SecretStr:
    if not (text := secret.get_secret_value().strip()):
        raise ValueError("is blank")
    return SecretStr(text)


Url = Annotated[str, AfterValidator(_https), AfterValidator(lambda url: url.rstrip("/"))]
SecretUrl = Annotated[SecretStr, AfterValidator(_secret_https)]
ProjectId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9.:-]*$")]
DatabaseId = Annotated[str, StringConstraints(pattern=r"^(\(default\)|[a-z][a-z0-9-]*)$")]
DeploymentName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]*$")]
QueueId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9-]{1,100}$")]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, validate_by_name=True)

    project: ProjectId
    region: Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+$")]
    name: DeploymentName = "pushahead"
    previous_name: DeploymentName | None = None  # Of a deployment whose data this one may take over.
    database: DatabaseId = "(default)"
    previous_database: DatabaseId | None = None  # During a restore, the one that was in use before.
    bulk_queue: QueueId
    express_queue: QueueId
    chores_queue: QueueId  # Notices and housekeeping, kept apart so that they delay no push.
    bulk_workers: Annotated[int, Field(ge=1)] | None = None  # How many the bulk queue has room for, if known.
    send_url: Url
    invoker: Annotated[str, StringConstraints(pattern=r"^[^@\s]+@[^@\s]+$")]  # The account that tasks call `send` as.

    api_keys: SecretStr = SecretStr("")

    oidc_issuer: Url = GOOGLE
    oidc_client_id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    oidc_client_secret: Annotated[SecretStr, AfterValidator(_trimmed)] | None = None  # Only the API has it.
    admins: Annotated[str, AfterValidator(lambda typed: ",".join(tidy_emails(typed)))] = ""

    # Where people open the console, for links that lead to it from elsewhere.
    console_url: Annotated[Url, AfterValidator(_console)] | None = None
    app_gateway_url: Url | None = None  # Where the doctor finds `app_gateway`, if it is deployed.

    fcm_project: ProjectId | None = None  # Defaults to `project`.
    fcm_url: Url = "https://fcm.googleapis.com"

    apns_topic: str | None = None  # Set on every function: it is how the API knows that APNs is set up.
    apns_sandbox: bool = False
    apns_url: Url | None = None
    apns_key: SecretStr | None = None  # The text of a .p8 file.
    apns_key_id: str | None = None
    apns_team_id: str | None = None
    apns_certificate: SecretStr | None = None  # A PEM certificate followed by its private key.

    # Tells the functions that don't hold the URLs below which of them `send` has.
    notices: Annotated[str, StringConstraints(pattern=r"^((slack|webhook),?)*$")] = ""
    slack_url: SecretUrl | None = None
    slack_scope: Literal["bulk", "all", "trouble"] = "bulk"
    webhook_url: SecretUrl | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_signing_secret)] | None = None

    gaurun_journal: bool = False
    gaurun_notification_max: Annotated[int, Field(ge=1, le=100)] = 100

    # For running against stand-ins. With an emulator named, nothing looks for Google credentials.
    firestore_emulator_host: Annotated[str | None, Field(validation_alias="FIRESTORE_EMULATOR_HOST")] = None
    tasks_emulator_host: str | None = None
    firebase_keys_url: Url | None = None  # Serves the public keys for apps' tokens, in place of Google.
    ca_file: Path | None = None
    clock_file: Path | None = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """We read no files of settings, and looking through each source takes time at every start."""
        return init_settings, env_settings

    @property
    def emulated(self) -> bool:
        return bool(self.firestore_emulator_host or self.tasks_emulator_host)

    @property
    def admin_emails(self) -> list[str]:
        return self.admins.split(",") if self.admins else []

    @property
    def notice_channels(self) -> set[str]:
        urls = {"slack": self.slack_url, "webhook": self.webhook_url}
        return {channel for channel, url in urls.items() if url or channel in self.notices}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.emulated and not (self.firestore_emulator_host and self.tasks_emulator_host):
            raise ValueError(f"FIRESTORE_EMULATOR_HOST and {PREFIX}TASKS_EMULATOR_HOST must be set together")
        if self.emulated and not is_loopback(self.fcm_url):
            raise ValueError(f"{PREFIX}FCM_URL must be a loopback address when emulators are in use")
        if self.emulated and self.apns_topic and not is_loopback(self.apns_url or ""):
            raise ValueError(f"{PREFIX}APNS_URL must be a loopback address when emulators are in use")
        if self.firebase_keys_url and not (self.emulated and is_loopback(self.firebase_keys_url)):
            raise ValueError(
                f"{PREFIX}FIREBASE_KEYS_URL must be a loopback address, and is only for use with emulators"
            )
        if self.emulated and self.app_gateway_url and not is_loopback(self.app_gateway_url):
            raise ValueError(f"{PREFIX}APP_GATEWAY_URL must be a loopback address when emulators are in use")
        if self.emulated and self.oidc_client_id and not is_loopback(self.oidc_issuer):
            raise ValueError(f"{PREFIX}OIDC_ISSUER must be a loopback address when emulators are in use")
        if self.oidc_client_secret and not self.oidc_client_id:
            raise ValueError(f"{PREFIX}OIDC_CLIENT_SECRET needs {PREFIX}OIDC_CLIENT_ID")
        if self.clock_file and not self.emulated:
            raise ValueError(f"{PREFIX}CLOCK_FILE is only for use with emulators")
        if self.apns_key and not (self.apns_key_id and self.apns_team_id):
            raise ValueError(f"{PREFIX}APNS_KEY needs {PREFIX}APNS_KEY_ID and {PREFIX}APNS_TEAM_ID")
        if (self.apns_key or self.apns_certificate) and not self.apns_topic:
            raise ValueError(f"APNs credentials need {PREFIX}APNS_TOPIC, the app's bundle id")
        if self.webhook_url and not self.webhook_secret:
            raise ValueError(f"{PREFIX}WEBHOOK_URL needs {PREFIX}WEBHOOK_SECRET")
        return self


def load_config(**overrides: Any) -> Config:
    try:
        return Config(**overrides)
    except ValidationError as error:
        raise Misconfigured("; ".join(map(_described, error.errors()))) from None


def _described(problem: ErrorDetails) -> str:
    text = "is not set" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
    return f"{PREFIX}{str(problem['loc'][0]).upper()}: {text}" if problem["loc"] else text
