# Makes the man page from what the program's --help prints, so that the two can't differ.

cmake_policy(VERSION 3.22)

# The help as roff text, an option a line. An empty environment hides any MPI launcher.
function(weft_read_help result program)
  execute_process(
    COMMAND env -i "LD_LIBRARY_PATH=$ENV{LD_LIBRARY_PATH}"
            ARGP_HELP_FMT=rmargin=2000,opt-doc-col=80
            "${program}" ${ARGN} --help
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(weft_describe_command result program command)
  weft_read_help(text "${program}" ${command})
  set(examples "")
  if(text MATCHES "^(.*)\nExamples:\n(.*)$")
    set(text "${CMAKE_MATCH_1}")
    set(examples ".PP\nExamples:\n.PP\n.EX\n${CMAKE_MATCH_2}.EE\n")
  endif()
  string(REGEX REPLACE "\nMandatory or optional[^\n]*" "" text "${text}")
  string(REGEX REPLACE "^Usage: ([^\n]*)\n" ".SS \\1\n" text "${text}")
  string(REGEX REPLACE "\n ?([A-Z][a-z ]*:)\n" "\n.PP\n\\1\n" text "${text}")
  # An option or a method, then spaces, then its description.
  string(REGEX REPLACE "\n  +((\\\\-., )?[^ \n]+) +" "\n.TP\n\\\\fB\\1\\\\fR\n\\\\&" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n" text "${text}")
  set(${result} "${text}${examples}" PARENT_SCOPE)
endfunction()

function(weft_write_man_page program template output version)
  weft_read_help(overview "${program}")
  string(REGEX MATCH "\nCommands:(\n  [^\n]*)+" listing "${overview}")
  string(REGEX MATCHALL "\n  [a-z]+" names "${listing}")
  set(commands "")
  foreach(name IN LISTS names)
    string(STRIP "${name}" name)
    weft_describe_command(section "${program}" ${name})
    string(APPEND commands "${section}")
  endforeach()
  string(STRIP "${commands}" commands)
  string(TIMESTAMP date "%Y-%m-%d" UTC)
  configure_file("${template}" "${output}" @ONLY)
endfunction()
