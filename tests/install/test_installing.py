"""Each way to install. The slow ones build Weft again, with the packages that .ci/run installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from installed import (
    SYSTEM,
    assert_builds_with_pkg_config,
    assert_does_the_main_job,
    copy_checkout,
    shell,
)

from backends import BUILD, ROOT, needs_data

OWN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("GST_PLUGIN", "GI_", "PYTHONPATH"))
} | {"PATH": f"{Path(sys.executable).parent}:{SYSTEM['PATH']}"}


@needs_data
def test_meson_install():
    shell(f"meson install -C '{BUILD}' --no-rebuild --destdir \"$PWD/stage\"", OWN)
    libdir = next(Path("stage").glob("**/libweft.so.0.*")).parent.absolute()
    variables = OWN | {
        "PATH": f"{Path.cwd()}/stage/usr/local/bin:{OWN['PATH']}",
        "PYTHONPATH": str(next(Path.cwd().glob("stage/**/weft/py.typed")).parents[1]),
        "PKG_CONFIG_PATH": f"{libdir}/pkgconfig:{sys.prefix}/lib/pkgconfig",
        "GST_PLUGIN_PATH": f"{libdir}/gstreamer-1.0",
        "GI_TYPELIB_PATH": f"{libdir}/girepository-1.0",
        "LD_LIBRARY_PATH": str(libdir),
    }
    for description in libdir.glob("pkgconfig/*.pc"):
        description.write_text(
            description.read_text().replace("${prefix}", f"{Path.cwd()}/stage/usr/local")
        )
    assert_does_the_main_job(variables, "python")
    assert_builds_with_pkg_config(variables)
    assert (
        shell(
            "python -c 'from gi.repository import Weft; print(Weft.Frame.new(3, 0, 0, 8, "
            "8).get_source())'",
            variables,
        )
        == "3\n"
    )


@pytest.mark.skipif(not Path("/usr/bin/pkg-config").exists(), reason="conda's always finds its own")
def test_what_is_missing_is_named_with_its_command():
    variables = OWN | {
        "PKG_CONFIG": "/usr/bin/pkg-config",
        "PKG_CONFIG_PATH": "",
        "PKG_CONFIG_LIBDIR": ".",
    }
    result = subprocess.run(
        ["meson", "setup", "build", ROOT, "-Dcuda=disabled"],
        env=variables,
        capture_output=True,
        text=True,
    )
    assert result.returncode and "gstreamer-1.0 >= 1.22" in result.stdout
    assert (
        "sudo apt-get install pkg-config libglib2.0-dev libjson-glib-dev libgstreamer1.0-dev"
        in result.stdout
    )


@pytest.mark.slow
def test_a_subproject():
    copy_checkout("subprojects/weft")
    shutil.copy(ROOT / "pipelines/picture-to-tensor.c", "app.c")
    Path("meson.build").write_text(
        "project('app', 'c', default_options: ['weft:cuda=disabled'])\nexecutable('app', "
        "'app.c', dependencies: dependency('gstreamer-weft-1.0', fallback: 'weft'))\n"
    )
    shell(
        "meson setup build --force-fallback-for weft && ninja -C build app && build/app x.npy "
        "&& test -s x.npy",
        SYSTEM,
    )
    assert "-O3" in shell("ninja -C build -t commands app | grep 'cpu/pass.c' | head -1", SYSTEM)


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("from_a_wheel", [False, True], ids=["git", "wheel"])
def test_pip(from_a_wheel):
    copy_checkout("checkout")
    shell("python3 -m venv venv", SYSTEM)
    if from_a_wheel:
        shell("venv/bin/pip wheel --no-deps --wheel-dir dist ./checkout", SYSTEM)
        (wheel,) = Path("dist").glob("gst_weft-*-abi3-linux_*.whl")
    shell(
        f"venv/bin/pip install '{wheel}[cpu]'"
        if from_a_wheel
        else 'venv/bin/pip install "gst-weft[cpu] @ git+file://localhost$PWD/checkout"',
        SYSTEM,
    )
    shutil.rmtree("checkout")
    assert_does_the_main_job(
        SYSTEM | {"PATH": f"{Path.cwd()}/venv/bin:{SYSTEM['PATH']}"},
        "python",
        'eval "$(python -m weft)"',
    )


@needs_data
@pytest.mark.slow
@pytest.mark.skipif(
    os.geteuid() != 0 or Path("/usr/bin/weft").exists(), reason="needs root, and no Weft installed"
)
def test_the_debian_package():
    copy_checkout("checkout")
    shell("cd checkout && dpkg-buildpackage --build=binary --no-sign", SYSTEM)
    shutil.rmtree("checkout")
    try:
        shell("dpkg --install weft_*.deb", SYSTEM)
        advice = shell(
            "gst-launch-1.0 weftinfer model=/etc/passwd 2>&1 | grep -om1 'pip install.*'", SYSTEM
        )
        shell(advice, SYSTEM)
        assert_does_the_main_job(SYSTEM, "python3")
        assert_builds_with_pkg_config(SYSTEM)
        assert (
            shell("python3 -c 'from gi.repository import Weft; print(Weft.MAX_SLOTS)'", SYSTEM)
            == "4096\n"
        )
    finally:
        shell("dpkg --purge weft", SYSTEM)
