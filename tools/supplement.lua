-- Let Typst size the columns, and turn the HTML of data frames into real tables.
function Table(grid)
  for i in ipairs(grid.colspecs) do
    grid.colspecs[i] = { pandoc.AlignLeft }
  end
  return grid
end

local function align_numbers(grid)
  for i in ipairs(grid.colspecs) do
    grid.colspecs[i] = { i == 1 and pandoc.AlignLeft or pandoc.AlignRight }
  end
  return grid
end

function RawBlock(raw)
  if raw.format == "html" then
    local blocks = pandoc.read(raw.text, "html").blocks:walk({ Table = align_numbers })
    blocks:insert(1, pandoc.RawBlock("typst", "#block(breakable: false)["))
    blocks:insert(pandoc.RawBlock("typst", "]"))
    return blocks
  end
end

-- Typst puts no space between the columns of "cases".
function Math(formula)
  if formula.text:find("{cases}", 1, true) then
    formula.text = formula.text:gsub("&", "& \\quad")
  end
  return formula
end

-- Keep each figure on the page of what follows it.
function Para(paragraph)
  if paragraph.content[1].t == "Image" then
    return { pandoc.RawBlock("typst", "#block(sticky: true)["), paragraph, pandoc.RawBlock("typst", "]") }
  end
end
