-- Let Typst size the columns, and turn the HTML of data frames into real tables.
function Table(grid)
  for i in ipairs(grid.colspecs) do
    grid.colspecs[i] = { pandoc.AlignLeft }
  end
  return grid
end

function RawBlock(raw)
  if raw.format == "html" then
    return pandoc.read(raw.text, "html").blocks
  end
end
