"""What `gearsift run` puts around the monitor: configuration, threads, files and sockets."""
