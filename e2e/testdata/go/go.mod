module example.com/app

go 1.23

require github.com/creack/pty v1.1.24
