! Two calls of one function from two lines, through the binding that -DBINDING chooses.
program bindings
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer :: error, step, mine, total
  call MPI_Init(error)
  mine = 1
  do step = 1, 3
    call MPI_Allreduce(mine, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Allreduce(total, mine, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  print '(i0)', mine
  call MPI_Finalize(error)
end program
