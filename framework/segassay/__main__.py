from segassay.cli import main

main()
