module promptpress

go 1.24
