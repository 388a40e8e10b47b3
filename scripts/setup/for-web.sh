# The browser that the tests of the web app drive.
[ -n "${CHROMIUM-}" ] || need chromium chromium
