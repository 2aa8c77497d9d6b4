"""The files in which coding agents keep their conversations: one package a tool."""
