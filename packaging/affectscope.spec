# The desktop bundle. Build it with: python3 packaging/launch.py bundle
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

HERE, WORK = Path(SPECPATH), Path(workpath)

# PyInstaller cannot follow setuptools' package-dir, so it gets the installed layout as a copy.
layout = WORK / "layout"
shutil.rmtree(layout, ignore_errors=True)
for folder in ("engine", "gui", "plugins", "resources"):
    target = layout / "affectscope" / folder
    shutil.copytree(HERE.parent / folder, target, ignore=shutil.ignore_patterns("__pycache__"))
(layout / "affectscope" / "__init__.py").touch()
# Commands, readers, workspaces and plugins are imported by name, which no analysis can see.
own_modules = [
    ".".join(path.relative_to(layout).with_suffix("").parts).removesuffix(".__init__")
    for path in layout.rglob("*.py")
]

icon = WORK / "affectscope.png"
picture = QImage(512, 512, QImage.Format.Format_ARGB32)
picture.fill(0)
with QPainter(picture) as painter:
    QSvgRenderer(str(HERE.parent / "resources" / "icon.svg")).render(painter)
picture.save(str(icon))


def is_no_test(module):
    return ".tests" not in module


analysis = Analysis(
    [str(HERE / "bundle_entry.py")],
    pathex=[str(layout)],
    hiddenimports=[
        *own_modules,
        # MNE and wakepy load their parts lazily; pandas loads its engines by name.
        *collect_submodules("mne", is_no_test),
        *collect_submodules("wakepy"),
        *collect_submodules("joblib.externals.loky"),
        "qtawesome",  # For its icon font.
        *("odf", "openpyxl", "pyarrow.parquet", "xlrd", "xlsxwriter"),
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    ],
    binaries=collect_dynamic_libs("pylsl", search_patterns=["*.so", "*.dll", "*.dylib"])
    + collect_dynamic_libs("ai_edge_litert"),
    datas=[
        (str(layout / "affectscope" / "resources"), "affectscope/resources"),
        (str(layout / "affectscope" / "engine" / "__init__.pyi"), "affectscope/engine"),
        *collect_data_files("mne", excludes=["**/tests", "data/fsaverage", "data/helmets"]),
        # Entry points, versions and the dependencies' licence texts.
        *copy_metadata("affectscope", recursive=True),
    ],
    excludes=["cvxopt", "dask", "distributed", "hypothesis", "mypy", "pytest", "tkinter"],
)
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="affectscope",
    icon=None if sys.platform == "linux" else str(icon),
    # Commands need a console on Windows; a double click should not show one.
    hide_console="hide-early" if sys.platform == "win32" else None,
)
bundle = COLLECT(program, analysis.binaries, analysis.datas, name="affectscope")

if sys.platform == "darwin":
    BUNDLE(
        bundle,
        name="Affectscope.app",
        icon=str(icon),
        info_plist={
            "LSBackgroundOnly": False,
            "NSLocalNetworkUsageDescription": "Affectscope finds your devices' LSL streams.",
        },
    )
elif sys.platform == "linux":
    for file in (icon, HERE / "affectscope.desktop", HERE / "add-to-menu.sh"):
        shutil.copy(file, Path(DISTPATH, "affectscope"))
