# Run by CPack on the staged files, to put them where and as Debian's policy wants.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/doc/sextant/LICENSE ${share}/doc/sextant/copyright)
file(CREATE_LINK copyright ${share}/doc/sextant/LICENSE SYMBOLIC)
execute_process(COMMAND gzip -9n ${share}/man/man1/sextant.1 COMMAND_ERROR_IS_FATAL ANY)
# Whatever the builder's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
