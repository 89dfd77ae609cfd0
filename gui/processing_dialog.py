"""The settings of every installed processor, a tab each."""

from collections.abc import Mapping

from PySide6.QtWidgets import QDialogButtonBox, QTabWidget, QWidget

from affectscope.engine.features.contract import Processor
from affectscope.engine.features.registry import check_settings, processors
from affectscope.engine.features.settings import ProcessingSettings, save_settings
from affectscope.engine.recording.channel import signal_title
from affectscope.gui.context import Context
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import label
from affectscope.gui.widgets.settings_form import SettingsForm

_SCOPE = (
    "These settings shape features in Review, Study and the Bench's read-outs. A study file's "
    "settings outrank them, and a model keeps those that it was trained with."
)


def every_processor(settings: ProcessingSettings) -> dict[str, Processor]:
    """Those switched off too. This loads the plugins, so call it off the window's thread."""
    return processors(settings.model_copy(update={"disabled": ()}))


class ProcessingDialog(FormDialog):
    def __init__(
        self,
        context: Context,
        settings: ProcessingSettings,
        configured: Mapping[str, Processor],
        parent: QWidget | None = None,
    ) -> None:
        tabs = QTabWidget()
        super().__init__(
            "Processor settings", tabs, label(_SCOPE, "muted", wrap=True), parent=parent
        )
        self._context, self._tabs = context, tabs
        defaults = self.buttons.addButton(QDialogButtonBox.StandardButton.RestoreDefaults)
        defaults.clicked.connect(
            lambda: self._fill(ProcessingSettings(), every_processor(ProcessingSettings()))
        )
        self._fill(settings, configured)
        self.setMinimumWidth(780)

    def _fill(self, settings: ProcessingSettings, configured: Mapping[str, Processor]) -> None:
        self._tabs.clear()
        self.shared = SettingsForm(settings, leave_out=("processors",))
        self.forms = {name: SettingsForm(processor) for name, processor in configured.items()}
        self._tabs.addTab(self.shared, "All signals")
        for name, form in self.forms.items():
            if form.editors:
                self._tabs.addTab(form, signal_title(name))

    def apply(self) -> None:
        changed = {
            name: form.value().model_dump(mode="json", exclude_defaults=True)
            for name, form in self.forms.items()
        }
        own = {name: values for name, values in changed.items() if values}
        settings = self.shared.value().model_copy(update={"processors": own})
        check_settings(settings)
        save_settings(settings)
        self._context.processing_changed.emit()
