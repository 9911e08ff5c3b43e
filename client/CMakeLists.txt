add_subdirectory(libscoring)
add_subdirectory(proxy_link)
add_subdirectory(scorectl)
