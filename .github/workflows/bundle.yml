name: Desktop bundle

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, folder: affectscope }
          - { os: windows-latest, folder: affectscope }
          - { os: macos-latest, folder: Affectscope.app }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        name: Install Qt's system libraries
        run: sudo "$(which python)" packaging/launch.py libraries
      - run: python packaging/launch.py bundle
      - name: Run the demo and a training from the bundle
        env:
          QT_QPA_PLATFORM: offscreen
        run: |
          dist/affectscope/affectscope demo --seconds 15 --out build/demo.h5
          dist/affectscope/affectscope simulate --out build/people --people 3
          dist/affectscope/affectscope train build/people --window 4 --out build/trial.model
      # An archive keeps the links and the permissions, which an uploaded folder loses.
      - run: tar -czf affectscope.tar.gz -C dist ${{ matrix.folder }}
      - uses: actions/upload-artifact@v4
        with:
          name: affectscope-${{ runner.os }}
          path: affectscope.tar.gz
