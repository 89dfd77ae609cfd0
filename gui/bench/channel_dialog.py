"""Says what a stream's channels hold. The answer is remembered for the device."""

from PySide6.QtWidgets import QComboBox, QWidget

from affectscope.engine.acquisition.devices import DeviceMatch, wirings
from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.gui.widgets.channel_table import ChannelTable
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import button, label, row


class ChannelDialog(FormDialog):
    def __init__(self, session: LiveSession, first: str, parent: QWidget) -> None:
        recording = session.recording()
        self._session = session
        self._headers = {s.name: session.header_of(s.name) for s in recording.streams}
        self._roles = {name: session.mapped_channels(name) for name in self._headers}
        self._shown = ""
        self._wirings: dict[str, tuple[ChannelRole, ...]] = {}
        self.streams, self.wirings = QComboBox(), QComboBox()
        self.table = ChannelTable(session.plugin_signals)
        self._device = label(role="muted", wrap=True)
        top = row(
            label("Stream"),
            (self.streams, 1),
            (self.wirings, 1),
            button("As declared", self._reset),
        )
        foot = label(
            "Select several rows to set them at once. Affectscope remembers this for the device.",
            "muted",
        )
        super().__init__("Channels", top, self._device, (self.table, 1), foot, parent=parent)
        self.streams.addItems(list(self._headers))
        self.streams.setCurrentText(first)
        self.streams.currentTextChanged.connect(self._show_stream)
        self.wirings.textActivated.connect(
            lambda title: self.table.apply_roles(self._wirings.get(title, ()))
        )
        self._show_stream(self.streams.currentText())
        self.resize(800, 540)

    def apply(self) -> None:
        self._roles[self._shown] = self.table.roles
        for name, roles in self._roles.items():
            if roles != self._session.mapped_channels(name):
                self._session.map_channels(name, roles)

    def _show_stream(self, name: str) -> None:
        if self._shown:
            self._roles[self._shown] = self.table.roles
        self._shown, header = name, self._headers[name]
        self._fill(self._roles[name])
        self._wirings = wirings(DeviceMatch(header.device, header.channels))
        self.wirings.clear()
        self.wirings.addItems(["Apply a cap map or bipolar pairs…", *self._wirings])
        self.wirings.setVisible(bool(self._wirings))
        preset = f"Recognised as {header.device}." if header.device else "No device preset fits."
        self._device.setText(" ".join([preset, *header.notices]))

    def _reset(self) -> None:
        self._fill(())

    def _fill(self, roles: tuple[ChannelRole, ...]) -> None:
        channels = self._headers[self._shown].channels
        self.table.set_channels({channel.label: channel for channel in channels}, roles)
