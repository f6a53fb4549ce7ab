name: Set up
description: Installs Node and the packages, and takes the guest image that this run has built.
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 22
        cache: npm
    - uses: actions/download-artifact@v7
      with:
        name: guest-image
        path: ${{ runner.temp }}
    - run: npm run image -- take "$RUNNER_TEMP/guest-image.zip"
      shell: bash
