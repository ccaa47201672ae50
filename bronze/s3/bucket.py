"""The few S3 calls that a lake needs, with errors that name the way out."""

import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import boto3
import botocore.loaders
import botocore.session
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from bronze.errors import ColdstartError, MisuseError
from bronze.storage import inside_the_lake

# Shared, since reading them is most of the cost of a client.
_API_MODELS = botocore.loaders.Loader()
N_CONNECTIONS = 16
DELETES_PER_CALL = 1000
CONFLICT_TRIES = 8
# A larger file goes up in parts, for which boto3 starts threads each time.
LARGEST_PUT_BYTES = 8 << 20


class StoreError(ColdstartError, OSError):
    """The store refused or cannot be reached. As an OSError, it is never blamed on a landed file."""


@dataclass(frozen=True)
class Version:
    content: bytes
    etag: str
    # By the store's clock, which all writers share.
    age_s: float


class Bucket:
    def __init__(self, url: str) -> None:
        self._name, _, prefix = url.removeprefix("s3://").partition("/")
        if not self._name or "@" in self._name:
            raise MisuseError("name a lake on S3 as s3://bucket/prefix; credentials go in AWS's own settings")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self.url = f"s3://{self._name}/{self._prefix}".rstrip("/")
        config = Config(
            retries={"mode": "standard"},
            max_pool_connections=N_CONNECTIONS,
            connect_timeout=10,
            # Not every compatible store knows AWS's newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        session = botocore.session.Session()
        session.register_component("data_loader", _API_MODELS)
        with self.errors():
            self._client = boto3.session.Session(botocore_session=session).client("s3", config=config)
        self.endpoint: str = self._client.meta.endpoint_url

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except NoCredentialsError:
            raise StoreError(
                f"no credentials for {self.url}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ) from None
        except ClientError as error:
            raise StoreError(
                f"{self.url} refused a call ({_code(error)}): check the bucket and the credentials"
            ) from None
        except (BotoCoreError, Boto3Error) as error:
            raise StoreError(f"cannot use {self.url} (AWS_ENDPOINT_URL names the store): {error}") from None

    def fetch(self, key: str) -> Any | None:
        """S3's reply, whose `Body` is still to be read, or None."""
        with self.errors():
            try:
                return self._client.get_object(**self._address(key))
            except self._client.exceptions.NoSuchKey:
                return None

    def read(self, key: str) -> Version | None:
        if (reply := self.fetch(key)) is None:
            return None
        now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
        with self.errors():
            return Version(reply["Body"].read(), reply["ETag"], (now - reply["LastModified"]).total_seconds())

    def exists(self, key: str) -> bool:
        with self.errors():
            try:
                self._client.head_object(**self._address(key))
            except ClientError as error:
                if _code(error) in ("404", "NoSuchKey"):
                    return False
                raise
        return True

    def keys_under(self, folder: str, *, is_recursive: bool) -> Iterator[str]:
        return (key for key, _ in self.listing(folder, is_recursive=is_recursive))

    def listing(self, folder: str, *, is_recursive: bool) -> Iterator[tuple[str, str]]:
        """Each key, relative to the folder, with its size and tag."""
        prefix = f"{self._address(folder)['Key']}/"
        options = {} if is_recursive else {"Delimiter": "/"}
        with self.errors():
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._name, Prefix=prefix, **options
            ):
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):
                        tag = item.get("ETag", "").strip('"')
                        yield item["Key"].removeprefix(prefix), f"{item.get('Size')}-{tag}"
                for item in page.get("CommonPrefixes", ()):
                    yield item["Prefix"].rstrip("/").removeprefix(prefix), ""

    def write(self, key: str, content: bytes | Path) -> None:
        with self.errors():
            if isinstance(content, Path) and content.stat().st_size > LARGEST_PUT_BYTES:
                self._client.upload_file(str(content), **self._address(key))
            else:
                body = content if isinstance(content, bytes) else content.read_bytes()
                self._client.put_object(**self._address(key), Body=body)

    def swap(self, key: str, content: bytes, etag: str | None) -> str | None:
        """Write only if the key has that tag, or with None, is absent. Returns the new tag, or None."""
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        with self.errors():
            for attempt in range(1, CONFLICT_TRIES + 1):
                try:
                    return str(
                        self._client.put_object(**self._address(key), Body=content, **condition)["ETag"]
                    )
                except ClientError as error:
                    status = error.response["ResponseMetadata"].get("HTTPStatusCode")
                    # R2 answers 429 to a second write of one key within a second.
                    is_busy = _code(error) == "ConditionalRequestConflict" or status == 429
                    if is_busy and attempt < CONFLICT_TRIES:
                        time.sleep(random.uniform(0, 0.05 * 2**attempt))
                        continue
                    if _code(error) == "NotImplemented" or status == 501:
                        raise StoreError(
                            f"the store of {self.url} has no conditional writes, so it cannot hold a lake"
                        ) from None
                    if _code(error) not in ("PreconditionFailed", "NoSuchKey"):
                        raise
                    if attempt == 1 and not error.response["ResponseMetadata"].get("RetryAttempts"):
                        return None
                    break
        # A write whose reply was lost is refused when it is sent again, by its own first copy.
        stored = self.read(key)
        return stored.etag if stored and stored.content == content else None

    def delete(self, keys: Sequence[str]) -> None:
        for first in range(0, len(keys), DELETES_PER_CALL):
            batch = keys[first : first + DELETES_PER_CALL]
            objects = [{"Key": self._address(key)["Key"]} for key in batch]
            with self.errors():
                try:
                    reply = self._client.delete_objects(
                        Bucket=self._name, Delete={"Objects": objects, "Quiet": True}
                    )
                except ClientError:
                    # Stores refuse this call in many ways. Any other cause will stop single deletes too.
                    with ThreadPoolExecutor(N_CONNECTIONS) as threads:
                        list(threads.map(self._delete_one, keys[first:]))
                    return
            if kept := [error for error in reply.get("Errors", ()) if error.get("Code") != "NoSuchKey"]:
                raise self._not_deleted(kept[0].get("Key"), kept[0].get("Code"))

    def _delete_one(self, key: str) -> None:
        try:
            self._client.delete_object(**self._address(key))
        except ClientError as error:
            if _code(error) not in ("404", "NoSuchKey"):
                raise self._not_deleted(self._address(key)["Key"], _code(error)) from None

    def _not_deleted(self, key: str, code: str) -> StoreError:
        return StoreError(
            f"the store did not delete s3://{self._name}/{key} ({code}): allow the credentials to delete"
        )

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + inside_the_lake(key)}


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
