from _coldstart_entry import main

main()
