"""Whether the settings ask for more than the deployment can run."""

from pushahead.cloud.config import Config
from pushahead.operations.doctor.findings import Finding
from pushahead.project.settings import Settings
from pushahead.values.errors import ApiWarning

ADVISED_WORKERS = 16


def warnings(settings: Settings, config: Config) -> list[ApiWarning]:
    texts = [f"{it.detail} {it.remedy}" for it in findings(settings, config)]
    if not texts and settings.max_workers > ADVISED_WORKERS:
        texts = [
            f"Every worker reads every other's share each second, so more than {ADVISED_WORKERS} spend much of their"
            " time on that, and may not reach the budget. Raise max_in_flight instead."
        ]
    return [ApiWarning(code="too_many_workers", message=text) for text in texts]


def findings(settings: Settings, config: Config) -> list[Finding]:
    if config.bulk_workers is None or settings.max_workers <= config.bulk_workers:
        return []
    detail = (
        f"max_workers is {settings.max_workers}, but this deployment's bulk queue has room for {config.bulk_workers}."
        " Further workers can fill the queue, and new bulk sends then wait behind them."
    )
    remedy = f"Set max_workers to {config.bulk_workers}, or raise send in Terraform's max_instances and deploy again."
    return [Finding(check="workers", ok=False, detail=detail, remedy=remedy)]
