/* The type of each parameter that calls.def names, and a macro that declares a list of them. */
#pragma once

/* COUNT and DISPLACEMENT are int, or the wider types of MPI's large-count calls. */
/* clang-format off */
#define TYPE_out const void *
#define TYPE_compare const void *
#define TYPE_in void *
#define TYPE_result void *
#define TYPE_base void *
#define TYPE_count COUNT
#define TYPE_out_count COUNT
#define TYPE_in_count COUNT
#define TYPE_target_count COUNT
#define TYPE_partition_count MPI_Count
#define TYPE_out_counts const COUNT *
#define TYPE_in_counts const COUNT *
#define TYPE_out_offsets const DISPLACEMENT *
#define TYPE_in_offsets const DISPLACEMENT *
#define TYPE_out_addresses const MPI_Aint *
#define TYPE_in_addresses const MPI_Aint *
#define TYPE_unit DISPLACEMENT
#define TYPE_size MPI_Aint
#define TYPE_displacement MPI_Aint
#define TYPE_count_out COUNT *
#define TYPE_type MPI_Datatype
#define TYPE_out_type MPI_Datatype
#define TYPE_in_type MPI_Datatype
#define TYPE_target_type MPI_Datatype
#define TYPE_out_types const MPI_Datatype *
#define TYPE_in_types const MPI_Datatype *
#define TYPE_type_out MPI_Datatype *
#define TYPE_op MPI_Op
#define TYPE_info MPI_Info
#define TYPE_infos const MPI_Info *
#define TYPE_handler MPI_Errhandler
#define TYPE_comm MPI_Comm
#define TYPE_bridge MPI_Comm
#define TYPE_comm_out MPI_Comm *
#define TYPE_group MPI_Group
#define TYPE_remote_group MPI_Group
#define TYPE_window MPI_Win
#define TYPE_window_out MPI_Win *
#define TYPE_file MPI_File
#define TYPE_file_out MPI_File *
#define TYPE_offset MPI_Offset
#define TYPE_message MPI_Message *
#define TYPE_request MPI_Request *
#define TYPE_handle MPI_Request
#define TYPE_handles const MPI_Request *
#define TYPE_status MPI_Status *
#define TYPE_text const char *
#define TYPE_arguments char **
#define TYPE_argument_lists char ***
#define TYPE_flag int *
#define TYPE_done int *
#define TYPE_indices int *
#define TYPE_list const int *
#define TYPE_list2 const int *
#define TYPE_list3 const int *
#define TYPE_list4 const int *
#define TYPE_peer int
#define TYPE_source int
#define TYPE_tag int
#define TYPE_in_tag int
#define TYPE_root int
#define TYPE_mode int
#define TYPE_number int
#define TYPE_number2 int

#define DECLARE_1(name) TYPE_##name name
#define DECLARE_2(name, ...) DECLARE_1(name), DECLARE_1(__VA_ARGS__)
#define DECLARE_3(name, ...) DECLARE_1(name), DECLARE_2(__VA_ARGS__)
#define DECLARE_4(name, ...) DECLARE_1(name), DECLARE_3(__VA_ARGS__)
#define DECLARE_5(name, ...) DECLARE_1(name), DECLARE_4(__VA_ARGS__)
#define DECLARE_6(name, ...) DECLARE_1(name), DECLARE_5(__VA_ARGS__)
#define DECLARE_7(name, ...) DECLARE_1(name), DECLARE_6(__VA_ARGS__)
#define DECLARE_8(name, ...) DECLARE_1(name), DECLARE_7(__VA_ARGS__)
#define DECLARE_9(name, ...) DECLARE_1(name), DECLARE_8(__VA_ARGS__)
#define DECLARE_10(name, ...) DECLARE_1(name), DECLARE_9(__VA_ARGS__)
#define DECLARE_11(name, ...) DECLARE_1(name), DECLARE_10(__VA_ARGS__)
#define DECLARE_12(name, ...) DECLARE_1(name), DECLARE_11(__VA_ARGS__)
#define DECLARE_13(name, ...) DECLARE_1(name), DECLARE_12(__VA_ARGS__)
#define DECLARE_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, count, ...) DECLARE_##count
#define DECLARE(...) DECLARE_PICK(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)
/* clang-format on */

#define UNPACK(...) __VA_ARGS__
