test: app
	./app

app: app.c
	gcc -o $@ $< -lz
