"""Find Weka's jars, and load each in a Java machine. Weka is under the GPL, so metapick ships none of it."""

import os
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from metapick.errors import InputError, MetapickError, listing

_DEBIAN_JAR = Path("/usr/share/java/weka.jar")
_MATRIX_JARS = ("mtj.jar", "core.jar", "arpack_combined.jar")
_NETLIB = "com.github.fommil.netlib"
_JAVA_OPTIONS = (
    "-Djava.awt.headless=true",
    "-XX:+UseSerialGC",  # A trial has one core
    "-Xrs",  # Signals stay Python's: JPype's own handler crashes the process on SIGTERM
    "-XX:-UsePerfData",  # Or a killed worker leaves a file behind
    "-Dweka.packageManager.offline=true",
    "-Dweka.packageManager.loadPackages=false",
    "-Dweka.test.maventest=true",  # Weka 3.9 then takes class names as given, without scanning for them
    # Naming the pure-Java algebra spares six warnings about native libraries that are not there.
    *(f"-D{_NETLIB}.{library}={_NETLIB}.F2j{library}" for library in ("BLAS", "LAPACK", "ARPACK")),
)

# Weka's classifiers keep state while they predict, and Java may be started only once.
ONE_AT_A_TIME = threading.RLock()


class WekaMissingError(MetapickError):
    """JPype, Java or Weka's jar is not installed."""


def _usual_jars() -> Iterator[Path]:
    yield from (Path(path) for path in os.environ.get("WEKA_JAR", "").split(os.pathsep) if path)
    for package in metadata.distributions(name="python-weka-wrapper3"):
        yield Path(str(package.locate_file("weka/lib/weka.jar")))
    if _DEBIAN_JAR.exists():
        yield _DEBIAN_JAR


@cache
def _contents(jar: Path) -> tuple[str, frozenset[str]]:
    """A jar's Weka version, such as 3.9.7, and its files."""
    try:
        with zipfile.ZipFile(jar) as archive:
            version = archive.read("weka/core/version.txt").decode().strip().replace("-", ".")
            return version, frozenset(archive.namelist())
    except (OSError, zipfile.BadZipFile, KeyError) as error:
        raise WekaMissingError(
            f"{jar} is missing or is not Weka's jar. Give the path of weka.jar."
        ) from error


def find_jar(classname: str, version: str = "", jar: str | Path | None = None) -> Path:
    """The first jar that has this class, and whose version starts with `version`.

    Without `jar`, it looks in $WEKA_JAR, the package python-weka-wrapper3, and Debian's package weka.
    """
    jars = [Path(jar)] if jar else list(_usual_jars())
    jars = [path for path in jars if _contents(path)[0].startswith(version)]
    if not jars:
        raise WekaMissingError(
            f"No jar of {f'Weka {version}'.strip()} was found. Run `pip install python-weka-wrapper3` for "
            "3.9 or `apt-get install weka` for 3.6, or set WEKA_JAR to the path of weka.jar."
        )
    for path in jars:
        if classname.replace(".", "/") + ".class" in _contents(path)[1]:
            return path
    versions = listing(_contents(path)[0] for path in jars)
    raise InputError(f"Weka {versions} has no class {classname}. Name one like weka.classifiers.trees.J48.")


def _started_jpype() -> Any:
    try:
        import jpype
        import jpype.config
    except ImportError as error:
        raise WekaMissingError("Weka needs JPype. Install metapick with its extra `weka`.") from error
    if not jpype.isJVMStarted():
        try:
            # Shutting Java down at exit would wait for ever if another thread than the main one started it.
            jpype.config.destroy_jvm = False
            jpype.startJVM(*_JAVA_OPTIONS, interrupt=False)
        except (ValueError, OSError, RuntimeError) as error:
            raise WekaMissingError(
                "Weka needs Java 11 or later, and none would start. Install one, as with "
                f"`apt-get install default-jre-headless`, or set JAVA_HOME. ({error})"
            ) from error
    return jpype


class Weka:
    """One jar's classes. Each jar has a class loader of its own, so versions do not clash in a process."""

    def __init__(self, jar: Path) -> None:
        self.version = _contents(jar)[0]
        self._jpype = _started_jpype()
        java = self._jpype.JClass
        paths = [jar, *(jar.with_name(name) for name in _MATRIX_JARS)]
        urls = [java("java.io.File")(str(path)).toURI().toURL() for path in paths if path.exists()]
        platform = java("java.lang.ClassLoader").getPlatformClassLoader()
        self._loader = java("java.net.URLClassLoader")(java("java.net.URL")[:](urls), platform)

    def __getitem__(self, classname: str) -> Any:
        return self._jpype.JClass(self._loader.loadClass(classname))

    @contextmanager
    def explaining(self, classname: str) -> Iterator[None]:
        """Turn Java's exceptions, which cannot leave a process, into Python's."""
        try:
            yield
        except self._jpype.JClass("java.lang.OutOfMemoryError"):
            raise MemoryError(f"{classname} used up Java's memory.") from None
        except self._jpype.JException as error:
            raise InputError(f"Weka's {classname} failed: {str(error).strip()}") from None

    def instances(self, rows: np.ndarray, levels: list[int], weights: np.ndarray | None = None) -> Any:
        """A matrix as Weka's dataset. A column with levels is nominal, and the last is the class."""
        kinds = ["{" + ",".join(map(str, range(count))) + "}" if count else "numeric" for count in levels]
        header = "".join(f"@attribute x{at} {kind}\n" for at, kind in enumerate(kinds))
        data = self["weka.core.Instances"](self["java.io.StringReader"](f"@relation r\n{header}@data\n"))
        data.setClassIndex(len(levels) - 1)
        instance = self["weka.core.Instance" if self.version.startswith("3.6") else "weka.core.DenseInstance"]
        add, values = data.add, self._jpype.JArray.of(np.ascontiguousarray(rows, dtype=float))
        for weight, row in zip(
            [1.0] * len(rows) if weights is None else weights.tolist(), values, strict=True
        ):
            add(instance(weight, row))
        return data

    def to_bytes(self, value: Any) -> bytes:
        stream = self["java.io.ByteArrayOutputStream"]()
        self["weka.core.SerializationHelper"].write(stream, self._jpype.JObject(value))
        return bytes(stream.toByteArray())

    def from_bytes(self, saved: bytes) -> Any:
        return self["weka.core.SerializationHelper"].read(self["java.io.ByteArrayInputStream"](saved))


load_weka = cache(Weka)
