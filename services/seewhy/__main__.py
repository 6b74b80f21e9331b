from seewhy.cli import main

main()
