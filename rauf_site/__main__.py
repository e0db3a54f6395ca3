from rauf_site.cli import main

main()
