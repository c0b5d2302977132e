autocmd BufNewFile,BufRead *.loop setfiletype loop
