"""Reading model outputs from files, and writing results."""
