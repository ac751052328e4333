# Writes the man page from the program's own help, so that the two cannot part.
execute_process(COMMAND ${PROGRAM} --help OUTPUT_VARIABLE general COMMAND_ERROR_IS_FATAL ANY)
set(page ".SH SYNOPSIS\n.nf\n${general}.fi\n")
string(REGEX MATCHALL "\n  [a-z]+  +[A-Z]" rows "${general}")
foreach(row ${rows})
  string(REGEX MATCH "[a-z]+" verb "${row}")
  if(NOT verb MATCHES "db$")
    execute_process(COMMAND ${PROGRAM} help ${verb} OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    string(TOUPPER ${verb} heading)
    string(APPEND page ".SH ${heading}\n.nf\n${help}.fi\n")
  endif()
endforeach()
string(REPLACE "-" "\\-" page "${page}")
file(WRITE padlens.1 ".TH PADLENS 1 \"\" \"padlens ${VERSION}\"
.SH NAME
padlens \\- show every bit of a C or C++ object: members, values and padding
${page}.SH ENVIRONMENT
.TP
.BR PADLENS_LLDB \", \" PADLENS_GDB
The debugger to start.
.TP
.B PADLENS_THREADS
How many threads read debug info.
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
The manual in /usr/share/doc/padlens.
")
execute_process(COMMAND gzip -9nf padlens.1 COMMAND_ERROR_IS_FATAL ANY)
