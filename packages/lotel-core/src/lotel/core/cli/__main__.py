from lotel.core.cli import main

main(prog_name="lotel")
