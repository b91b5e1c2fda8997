"""The release's number. The build reads it from here, so a checkout never reports an older one."""

VERSION = "0.4.1"
