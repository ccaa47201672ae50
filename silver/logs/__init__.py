"""From any engine's log, in any envelope, to boots, their phases and the containers around them."""
