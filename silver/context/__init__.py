"""What a request or a boot ran on: labels, rules, GPU names, configuration and prices."""
