-- A link changes nothing in the business. What a call does with its file is watched where the file ends up.
CALL unwatch('uploaded_files');
CALL unwatch('download_links');
