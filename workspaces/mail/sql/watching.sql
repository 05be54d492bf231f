-- A file is too large to copy, and its hash is on its mail.
CALL watch('mail_files', 'content');
