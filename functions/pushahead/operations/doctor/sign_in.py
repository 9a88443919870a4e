"""The doctor's checks of personal sign-in, as far as they go without a person."""

from pushahead.cloud.config import SIGN_IN_CALLBACK, Config
from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.operations.doctor.findings import Finding
from pushahead.project import membership


def findings(cloud: Cloud) -> list[Finding]:
    return [_provider(cloud.config), *_admins(cloud)] if cloud.config.oidc_client_id else []


def _provider(config: Config) -> Finding:
    """A provider looks at the client before the code, so how it refuses a made-up code tells whether it knows us."""
    from pushahead.cloud import openid

    issuer, redirect_uri = (
        config.oidc_issuer,
        f"{config.console_url or 'http://localhost:8080/console'}{SIGN_IN_CALLBACK}",
    )
    cause = "it took a made-up code"
    try:
        openid.Provider(config).person_with("made-up-by-the-doctor", openid.Attempt.new(redirect_uri))
    except openid.ProviderDown as error:
        remedy = "Check PUSHAHEAD_OIDC_ISSUER, and the provider's status. API keys still open the console."
        return Finding(check="sign-in", ok=False, detail=f"{issuer} can't be used: {error}.", remedy=remedy)
    except openid.ClientRefused as error:
        remedy = "Check oidc_client_id and the oidc-client-secret secret against the provider, and deploy again."
        return Finding(check="sign-in", ok=False, detail=f"{issuer} refuses the client: {error}.", remedy=remedy)
    except openid.AnswerRefused as error:
        cause = str(error)
    if cause != "invalid_grant":
        detail = f"{issuer} answers, but whether it accepts the client can't be told: {cause}."
        return Finding(check="sign-in", ok=True, detail=detail, remedy="Sign in to find out.")
    detail = f"{issuer} answers, and has no objection to the client's id and secret."
    if config.console_url:
        detail += f" Only signing in shows whether it has the redirect URI {redirect_uri}"
    return Finding(check="sign-in", ok=True, detail=detail)


def _admins(cloud: Cloud) -> list[Finding]:
    try:
        admins = sum(it.role == "admin" and not it.suspended for it in membership.views(cloud))
    except Unavailable:  # The check of the indexes runs this query too, and reports it.
        return []
    if admins:
        return [Finding(check="admins", ok=True, detail=f"Members who can sign in as an admin: {admins:,}.")]
    remedy = "Set admins in infra/terraform.tfvars and deploy again, or add one with an admin key."
    return [Finding(check="admins", ok=False, detail="No member can sign in as an admin.", remedy=remedy)]
