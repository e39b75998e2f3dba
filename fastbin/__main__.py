from fastbin.cli import main

main(prog_name="fastbin")
