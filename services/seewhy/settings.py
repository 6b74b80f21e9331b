"""Everything that the environment can set. Each name takes the prefix `SEEWHY_`."""

import os
import re
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_data_dir
from pydantic import (
    Field,
    FilePath,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from seewhy.errors import InvalidInputError

MIB = 1 << 20


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings):
    """docs/settings.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix="SEEWHY_",
        env_ignore_empty=True,
        frozen=True,
        protected_namespaces=(),
        hide_input_in_errors=True,
    )

    model_dir: Path | None = None
    face_landmarker: FilePath | None = None
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("seewhy"))
    data_dir: str = Field(default_factory=lambda: user_data_dir("seewhy"))
    redis_url: str | None = Field(default=None, repr=False, pattern=r"^rediss?://")
    redis_password_file: FilePath | None = None
    triton_url: str | None = None
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: PositiveInt = Field(default_factory=_usable_cores)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # How a server admits callers.
    tokens_file: FilePath | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_client_ca: FilePath | None = None
    tls_by_proxy: bool = False

    # How a client reaches a server.
    token: SecretStr | None = None
    tls: bool | None = None
    server_ca: FilePath | None = None
    client_cert: FilePath | None = None
    client_key: FilePath | None = None

    reflect_all: bool = False
    max_calls: PositiveInt | None = None
    max_queued_shards: PositiveInt = 100_000
    drain_seconds: NonNegativeFloat = 0
    grace_seconds: NonNegativeFloat = 25

    result_days: PositiveFloat = 7
    redelivery_seconds: PositiveFloat = 30
    patience_seconds: PositiveFloat = 300
    shard_seconds: PositiveFloat = 900

    max_image_bytes: PositiveInt = 64 * MIB
    max_image_pixels: PositiveInt = 120_000_000
    max_input_size: PositiveInt = 2048
    max_call_images: PositiveInt = 32
    max_job_images: PositiveInt = 10_000
    max_detector_passes: PositiveInt = 20_000_000
    max_table_rows: PositiveInt = 10_000_000
    max_face_pairs: PositiveInt = 200_000
    max_face_embeddings: PositiveInt = 2_000_000
    max_gaze_hours: PositiveFloat = 100
    max_upload_bytes: PositiveInt = 100 * 1024 * MIB
    max_message_bytes: int = Field(default=256 * MIB, gt=0, lt=2048 * MIB)

    @field_validator("token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        if not re.fullmatch("[!-~]+", text := token.get_secret_value().strip()):
            raise ValueError("give the token alone, in ASCII, without its caller's name")
        return SecretStr(text)


def load_settings() -> Settings:
    """Read the environment, naming any variable whose value is unusable."""
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"SEEWHY_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InvalidInputError("; ".join(faults)) from None
