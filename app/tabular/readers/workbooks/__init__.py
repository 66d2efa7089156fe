"""Spreadsheets: xlsx, xlsm, xlsb, xls and ods."""
