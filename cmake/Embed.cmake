# cmake -DINPUT=file -DOUTPUT=file -P Embed.cmake writes INPUT as the contents of a C array.
file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${hex}")
file(WRITE "${OUTPUT}" "${bytes}")
