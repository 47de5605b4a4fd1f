! Prints the name that each of its locks should get, and the lock's address.
module mesh
    type cell
        integer :: mass
        integer :: lock
    end type
    type(cell) :: cells(0:3, 5)
end module

program locks
    use mesh
    print '(z0, a)', loc(cells(2, 4)%lock), ' mesh::cells(2,4)%lock'
end program
